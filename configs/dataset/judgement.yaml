name: judgement
about: Judgements by three Australian High Court judges, from Seroussi's thesis. Get it from umlt.infotech.monash.edu/?page_id=152.
_target_: authorlab.datasets.seroussi.read_judgement
