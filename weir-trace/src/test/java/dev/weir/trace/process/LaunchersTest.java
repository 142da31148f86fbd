package dev.weir.trace.process;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LaunchersTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          5 8 1 | RANK=5 WORLD_SIZE=8 LOCAL_RANK=1 SLURM_PROCID=1 SLURM_NTASKS=2
          5 8 1 | OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=8 OMPI_COMM_WORLD_LOCAL_RANK=1
          5 8 1 | PMI_RANK=5 PMI_SIZE=8 MPI_LOCALRANKID=1
          5 8 1 | SLURM_PROCID=5 SLURM_NTASKS=8 SLURM_LOCALID=1 SLURM_JOB_ID=9 SLURM_JOB_NODELIST=n SLURM_STEP_ID=0
          0 1 0 | SLURM_PROCID=0 SLURM_NTASKS=8 SLURM_JOB_ID=9 SLURM_JOB_NODELIST=n
          5 8 5 | RANK_ID=5 RANK_SIZE=8
          1 3 1 | DTENSOR_CLIENT_ID=1 DTENSOR_JOBS=a:1,b:1,c:1
          0 1 0 | RANK=high WORLD_SIZE=8
          """)
  void eachLaunchersVariablesGiveTheRankTheCountAndTheLocalRank(String expected, String variables) {
    Map<String, String> environment =
        Arrays.stream(variables.split(" "))
            .map(each -> each.split("=", 2))
            .collect(Collectors.toMap(each -> each[0], each -> each[1]));

    assertThat(Rank.of(environment) + " " + Rank.count(environment) + " " + Rank.local(environment))
        .isEqualTo(expected);
  }
}
