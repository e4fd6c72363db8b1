"""Long simulations and timings. The product never imports these."""
