"""The example studies that `casebench demo` sets up."""
