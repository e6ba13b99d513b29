"""Performance-critical code behind the algorithms. No lesson requires reading it."""
