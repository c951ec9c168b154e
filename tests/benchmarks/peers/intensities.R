# Rscript intensities.R VALUES N_SAMPLES: log2, a 20% filter, median-of-ratios normalisation, minimum imputation.
library(matrixStats)
arguments <- commandArgs(trailingOnly = TRUE)
raw <- matrix(readBin(arguments[1], "double", file.size(arguments[1]) / 8), ncol = as.integer(arguments[2]))
prepare <- function(x) {
  x[x <= 0] <- NA
  x <- log2(x)
  x <- x[rowMeans(!is.na(x)) >= 0.2, ]
  x <- sweep(x, 2, colMedians(x - rowMedians(x, na.rm = TRUE), na.rm = TRUE))
  gaps <- which(is.na(x))
  x[gaps] <- rowMins(x, na.rm = TRUE)[(gaps - 1) %% nrow(x) + 1]
  x
}
seconds <- min(replicate(3, sum(system.time(prepare(raw))[1:2])))
cat(sprintf('{"seconds": %g, "accuracy": "mean %.5f"}\n', seconds, mean(prepare(raw))))
