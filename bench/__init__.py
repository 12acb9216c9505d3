"""Benchmarks of rankex against its peers. bench/run is the way in."""
