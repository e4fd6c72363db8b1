#!/usr/bin/env python
from casebench_site.cli import main

if __name__ == "__main__":
    main()
