# Times edgeR on a genes x samples table whose last row is each sample's class.
# Usage: Rscript counts_edger.R FILE tmm|test
suppressMessages(library(edgeR))
args <- commandArgs(TRUE)
table <- as.matrix(read.csv(args[1], header = FALSE))
counts <- table[-nrow(table), ]
design <- model.matrix(~table[nrow(table), ])
job <- list(
  tmm = function() sprintf("mean log-CPM %.6f", mean(cpm(calcNormFactors(DGEList(counts)), log = TRUE))),
  test = function() {
    fit <- glmFit(estimateDisp(calcNormFactors(DGEList(counts)), design), design)
    sprintf("%d genes at q < 0.05", sum(topTags(glmLRT(fit), n = Inf)$table$FDR < 0.05))
  }
)[[args[2]]]
times <- c()
while (sum(times) < 1) times <- c(times, sum(system.time(accuracy <- job())[1:2]))
cat(sprintf('{"seconds": %f, "accuracy": "%s"}\n', min(times), accuracy))
