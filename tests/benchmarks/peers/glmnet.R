# cv.glmnet, which cannot impose the zero sum, on a workload that bench_zerosum.py wrote.
# Usage: Rscript glmnet.R FOLDER FAMILY L1_RATIO
suppressMessages(library(glmnet))
arguments <- commandArgs(TRUE)
in_folder <- function(name) file.path(arguments[1], name)
samples <- read.csv(in_folder("samples.csv"))
x <- matrix(readBin(in_folder("X.f64"), "double", file.size(in_folder("X.f64")) / 8), nrow(samples))
y <- if (arguments[2] == "cox") cbind(time = samples$duration, status = samples$event) else samples$y
fit_on <- function(x) {
  cv.glmnet(x, y, family = arguments[2], alpha = as.numeric(arguments[3]), foldid = samples$fold + 1, standardize = FALSE)
}
invisible(fit_on(x[, 1:5]))
times <- c()
while (sum(times) < 2 && length(times) < 30) times <- c(times, sum(system.time(fit <- fit_on(x))[1:2]))
cat(sprintf('{"seconds": %f, "accuracy": "deviance %.3f"}\n', min(times), min(fit$cvm)))
