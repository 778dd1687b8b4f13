"""Has `finale_probe` record what each task makes, and look for it again."""
