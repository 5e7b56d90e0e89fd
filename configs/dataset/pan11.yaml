name: pan11
about: PAN'11 e-mails by 72 authors, with a fixed split (Argamon and Juola). Get it from doi:10.5281/zenodo.3713245.
_target_: authorlab.datasets.pan11.read_pan11
size: large # or small
open_set: ${oc.select:task.open_set,false} # the + sets, which add unknown authors
layout: true # the default of encoder.layout: in e-mail, the author controls the layout
