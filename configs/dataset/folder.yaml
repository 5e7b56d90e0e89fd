name: folder
about: Your own documents, in a subdirectory per author or named as Austen_Emma.txt, given as dataset.path.
_target_: authorlab.datasets.directory.read_directory
encoding: null # of files that are not Unicode; null detects it, and logs the result
