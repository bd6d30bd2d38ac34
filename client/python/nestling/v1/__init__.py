"""The gRPC messages and stubs, as generate.py writes them."""
