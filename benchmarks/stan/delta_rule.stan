// The delta rule on two arms, non-centred, with the priors of hBayesDM's bandit2arm_delta.
data {
  int<lower=1> participants;
  int<lower=1> trials;
  array[participants, trials] int<lower=0, upper=1> chose_second;
  array[participants, trials] real reward;
}
parameters {
  vector[2] group_mean;
  vector<lower=0>[2] group_sd;
  matrix[participants, 2] offsets;
}
model {
  group_mean ~ std_normal();
  group_sd ~ normal(0, 0.2);
  to_vector(offsets) ~ std_normal();
  for (i in 1:participants) {
    real alpha = Phi(group_mean[1] + group_sd[1] * offsets[i, 1]);
    real beta = 5 * Phi(group_mean[2] + group_sd[2] * offsets[i, 2]);
    vector[2] value = rep_vector(0, 2);
    vector[trials] lead;
    for (t in 1:trials) {
      int arm = chose_second[i, t] + 1;
      lead[t] = value[2] - value[1];
      value[arm] += alpha * (reward[i, t] - value[arm]);
    }
    // One vectorised call is several times faster than a categorical_logit for each trial.
    chose_second[i] ~ bernoulli_logit(beta * lead);
  }
}
