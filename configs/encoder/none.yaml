name: none
about: For models that read no text.
_target_: authorlab.core.encoder.Encoder
provides: []
