"""Seeded random workloads over the public features, each timed beside its fastest peer."""
