"""What the training of every model shares. Inference never imports it, `recipe` apart."""
