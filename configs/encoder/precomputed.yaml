name: precomputed
about: Precomputed vectors, from the table's vector column or the .npy file encoder.path.
_target_: authorlab.encoders.precomputed.Precomputed
provides: [vectors]
path: null
