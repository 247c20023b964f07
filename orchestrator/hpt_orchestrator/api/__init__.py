"""The gRPC services, and the tokens that guard them."""
