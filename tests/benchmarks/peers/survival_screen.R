# One Cox model per feature with R's bare fitting routine. Argument: a CSV of duration, event and the features.
suppressMessages(library(survival))
path <- commandArgs(TRUE)[1]
table <- matrix(scan(path, sep = ",", skip = 1, quiet = TRUE), ncol = count.fields(path, ",")[1], byrow = TRUE)
outcome <- Surv(table[, 1], table[, 2])
settings <- coxph.control()
run <- function() {
  total <- 0
  for (j in 3:ncol(table)) {
    fit <- coxph.fit(table[, j, drop = FALSE], outcome, NULL, NULL, NULL, settings, NULL, "efron", NULL, FALSE)
    total <- total + 2 * (fit$loglik[2] - fit$loglik[1])
  }
  total
}
seconds <- Inf
for (attempt in 1:3) seconds <- min(seconds, sum(system.time(total <- run())[1:2]))
cat(sprintf('{"seconds": %f, "accuracy": "sum of LRT %.3f"}\n', seconds, total))
