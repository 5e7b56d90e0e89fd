# Train text2vec's WarpLDA, and print the seconds so far and log p(words, assignments) per token at intervals.
# Usage: Rscript warplda.R CORPUS TOPICS ALPHA BETA INTERVAL, where CORPUS has a line of word indices per text.
arguments <- commandArgs(trailingOnly = TRUE)
texts <- strsplit(readLines(arguments[1]), " ")
topic_count <- as.integer(arguments[2])
alpha <- as.numeric(arguments[3])
beta <- as.numeric(arguments[4])
interval <- as.integer(arguments[5])
counts <- Matrix::sparseMatrix(rep(seq_along(texts), lengths(texts)), as.integer(unlist(texts)) + 1L, x = 1)
colnames(counts) <- seq_len(ncol(counts))

compute_dirichlet_log_likelihood <- function(rows, prior) {
  prior_total <- prior * ncol(rows)
  sum(lgamma(rows[rows > 0] + prior) - lgamma(prior)) - sum(lgamma(rowSums(rows) + prior_total) - lgamma(prior_total))
}

# The public fit_transform also infers every text again, so the sampler is driven directly.
sampler <- text2vec::LDA$new(topic_count, alpha, beta)$.__enclos_env__$private
sampler$ptr <- text2vec:::warplda_create(topic_count, alpha, beta)
sampler$init_model_dtm(counts)
seconds <- 0
repeat {
  start <- Sys.time()
  for (iteration in seq_len(interval)) {
    sampler$run_iter_doc()
    sampler$run_iter_word()
  }
  seconds <- seconds + as.numeric(Sys.time() - start, units = "secs")
  log_likelihood <- compute_dirichlet_log_likelihood(text2vec:::warplda_get_doc_topic_count(sampler$ptr), alpha) +
    compute_dirichlet_log_likelihood(text2vec:::warplda_get_topic_word_count(sampler$ptr), beta)
  cat(seconds, log_likelihood / sum(counts), "\n")
  flush(stdout())
}
