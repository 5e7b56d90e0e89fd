# No package line, so that these parameters follow a model when it is nested in another.
defaults: [{/model@attributes: _brief_at}, _self_]
model:
  attributes: ${..attributes} # the model that turns a user's texts into attributes; change it with attributes=dadt
  attribute_source: auto # whatever the data has; or table, texts
  components: null # replace the attributes by the quartiles of this many principal components
  vector_components: 8 # principal components that encode text vectors which are not distributions
  cold_start_folds: 5 # one in this many training users is held out as new, to select parameters
  cold_start_ratings: 20 # the most ratings that such a user keeps, unless task.given sets the number
