"""The YAML configs, shipped as `authorlab.configs`."""
