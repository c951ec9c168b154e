# Rscript combat.R VALUES N_SAMPLES N_BATCHES: sva's ComBat on a matrix of doubles, one sample after another.
arguments <- commandArgs(trailingOnly = TRUE)
n <- as.integer(arguments[2])
values <- matrix(readBin(arguments[1], "double", file.size(arguments[1]) / 8), ncol = n)
batch <- (seq_len(n) - 1) %% as.integer(arguments[3])
correct <- function(x) suppressMessages(sva::ComBat(x, batch, BPPARAM = BiocParallel::SerialParam()))
invisible(correct(values[1:50, ]))
seconds <- sum(system.time(corrected <- correct(values))[1:2])
cat(sprintf('{"seconds": %g, "accuracy": "mean change %.5f"}\n', seconds, mean(abs(corrected - values))))
