"""Where jobs run. Each back end sits behind the interface in `interface`."""
