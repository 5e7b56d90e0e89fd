name: text
about: For models that read the texts themselves, or whose members have encoders of their own.
_target_: authorlab.encoders.text.TextEncoder
provides: [text]
layout: ${oc.select:dataset.layout,false} # inherited by an ensemble's members
