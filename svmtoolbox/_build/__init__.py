"""What runs while a wheel is built, so that the wheel brings its machine code."""

