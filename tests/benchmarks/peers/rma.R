# Time preprocessCore on raw intensities. Arguments: a file of doubles, the number of arrays, probes per set, the job.
arguments <- commandArgs(TRUE)
suppressMessages(library(preprocessCore))
x <- matrix(readBin(arguments[1], "double", file.size(arguments[1]) / 8), ncol = as.integer(arguments[2]))
sets <- (seq_len(nrow(x)) - 1) %/% as.integer(arguments[3])
time <- system.time(result <- if (arguments[4] == "rma") {
  subColSummarizeMedianpolishLog(normalize.quantiles(rma.background.correct(x)), sets)
} else {
  normalize.quantiles(x)
})
cat(sprintf('{"seconds": %f, "accuracy": "SD %.9g"}\n', time[[1]] + time[[2]], sd(result)))
