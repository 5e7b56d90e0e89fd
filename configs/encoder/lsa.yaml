name: lsa
about: Latent semantic analysis, fitted on the training texts. Needs no download.
_target_: authorlab.encoders.lsa.LSA
provides: [vectors]
dimensions: 128
min_documents: 2
max_words: 100000
oversampling: 10 # extra directions of the randomised SVD
power_iterations: 4
