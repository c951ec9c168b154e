# Times each of MALDIquant's steps on a folder of Bruker spectra, three to a sample. Prints CSV: step, CPU seconds.
suppressMessages({library(MALDIquant); library(MALDIquantForeign)})
timed <- function(step, work) {
  seconds <- Inf
  for (run in 1:2) {
    start <- proc.time()
    result <- work()
    seconds <- min(seconds, sum((proc.time() - start)[1:2]))
  }
  cat(step, ",", seconds, "\n", sep = "")
  invisible(result)
}
raw <- timed("read", function() importBrukerFlex(commandArgs(TRUE)[1], verbose = FALSE))
samples <- factor((seq_along(raw) - 1) %/% 3)
timed("trim", function() trim(raw, c(3000, 15000)))
root <- timed("square root", function() transformIntensity(raw, "sqrt"))
smooth <- timed("Savitzky-Golay", function() smoothIntensity(root, "SavitzkyGolay", halfWindowSize = 10))
timed("moving average", function() smoothIntensity(root, "MovingAverage", halfWindowSize = 2))
level <- timed("SNIP", function() removeBaseline(smooth, "SNIP", iterations = 25))
timed("top-hat", function() removeBaseline(smooth, "TopHat", halfWindowSize = 100))
timed("convex hull", function() removeBaseline(smooth, "ConvexHull"))
timed("running median", function() suppressWarnings(removeBaseline(smooth, "median", halfWindowSize = 100)))
tic <- timed("TIC", function() calibrateIntensity(level, "TIC"))
timed("median scaling", function() calibrateIntensity(level, "median"))
timed("PQN", function() calibrateIntensity(level, "PQN"))
peaks <- timed("peaks by MAD", function() detectPeaks(tic, halfWindowSize = 20, SNR = 2))
timed("peaks by SuperSmoother", function() detectPeaks(tic, method = "SuperSmoother", halfWindowSize = 20, SNR = 2))
landmarks <- timed("landmarks", function() referencePeaks(peaks, minFrequency = 0.9, tolerance = 0.002))
warped <- timed("warping", function() warpMassSpectra(tic, determineWarpingFunctions(peaks, landmarks, 0.002)))
means <- timed("mean of replicates", function() averageMassSpectra(warped, samples))
timed("median of replicates", function() averageMassSpectra(warped, samples, "median"))
peaks <- detectPeaks(means, halfWindowSize = 10, SNR = 2)
binned <- timed("binning", function() binPeaks(peaks, tolerance = 0.002))
timed("peak table", function() intensityMatrix(filterPeaks(binned, minFrequency = 0.25), means))
