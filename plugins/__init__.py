"""The built-in models. They use only the public API, as any other plugin does."""
