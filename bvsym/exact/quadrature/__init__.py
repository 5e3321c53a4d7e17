"""Methods that refine a floating-point quadrature until it converges."""
