from casebench_site.cli import main

main()
