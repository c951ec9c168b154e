# limma's moderated t-test. Arguments: doubles by sample in a binary file, the number of samples, a CSV of y and
# the columns to adjust for.
suppressMessages(library(limma))
arguments <- commandArgs(TRUE)
X <- matrix(readBin(arguments[1], "double", file.size(arguments[1]) / 8), ncol = as.integer(arguments[2]))
rownames(X) <- paste0("f", seq_len(nrow(X)))
design <- model.matrix(~., read.csv(arguments[3]))
run <- function() topTable(eBayes(lmFit(X, design)), "y", number = Inf, sort.by = "none")
times <- c()
while (length(times) < 2 || sum(times) < 2) times <- c(times, sum(system.time(table <- run())[1:2]))
cat(sprintf('{"seconds": %f, "accuracy": "sum of log p %.4f"}\n', min(times), sum(log(table$P.Value))))
