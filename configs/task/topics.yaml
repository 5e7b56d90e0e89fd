defaults: [_cross_validated, _self_]
name: topics
about: What are the texts about, and how well do the topics predict held-out words?
_target_: authorlab.tasks.topics.task.TopicQuality
needs: [topics, document_topics]
columns: [text]
author_column: if_present
max_folds: 1
top_words: 10 # listed per topic, and used for coherence
reference_path: null # a table or directory of texts for c_npmi, c_v and u_mass; by default the training texts
metrics:
  perplexity: {higher_is_better: false}
  coherence: {higher_is_better: true, unit: NPMI}
  c_npmi: {higher_is_better: true}
  c_v: {higher_is_better: true}
  u_mass: {higher_is_better: true}
  diversity: {higher_is_better: true}
