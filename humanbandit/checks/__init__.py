"""Studies on simulated participants: recovery, power and calibration."""
