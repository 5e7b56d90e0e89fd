holdout: random # or latest (per user), leave_last_out, cutoff (one date), new_items. A split column wins
cutoff: null # the last date that trains; by default the one that holds out one part in `folds`
tie_order: random # of a user's rows with equal times; or file, as published next-item figures have it
given: null # X for GivenX: folds over users, each tested user keeping X rows
