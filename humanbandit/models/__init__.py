"""Models: a learner that turns outcomes into beliefs, and a rule that turns them into choices."""
