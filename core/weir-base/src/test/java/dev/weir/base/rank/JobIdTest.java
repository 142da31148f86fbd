package dev.weir.base.rank;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import org.junit.jupiter.api.Test;

class JobIdTest {
  @Test
  void aSlurmStepNamesAJobAndABatchScriptDoesNot() {
    assertThat(JobId.of(Map.of("SLURM_JOB_ID", "9", "SLURM_STEP_ID", "0")))
        .isNotEqualTo(JobId.UNKNOWN)
        .isNotEqualTo(JobId.of(Map.of("SLURM_JOB_ID", "9", "SLURM_STEP_ID", "1")));
    assertThat(JobId.of(Map.of("SLURM_JOB_ID", "9", "SLURM_STEP_ID", "-5")))
        .isEqualTo(JobId.UNKNOWN);
  }
}
