"""What both the tests and the benchmarks need: throwaway servers and installations, and simulated crowds.

It is not part of the wheel, and the product never imports it.
"""
