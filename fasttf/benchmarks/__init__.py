"""The measurements behind `fasttf bench`. They need only the base install."""
