name: sotu
about: State of the Union paragraphs, by president and year, labelled by party. Needs no download.
_target_: authorlab.datasets.sotu.read_sotu
min_words: 8 # shorter paragraphs are greetings, headings and signatures
