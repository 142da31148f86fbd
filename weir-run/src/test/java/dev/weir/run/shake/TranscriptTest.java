package dev.weir.run.shake;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TranscriptTest {
  /**
   * The runs in program order are apart by {@code ~}, and lines by {@code /}; 0 stands for no
   * change.
   */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          a/b                                | a/b                       | 0
          a/b                                | a/c                       | 2
          a/b                                | a                         | 2
          a/b                                | a/b/c                     | 3
          a/b                                | b/a                       | 1
          x 1                                | x  1                      | 1
          sum 42 in 12 ms                    | sum 42 in 130 ms          | 0
          sum 42 in 12 ms                    | sum 41 in 12 ms           | 1
          took   9.5 here                    | took 110.25 here          | 0
          Elapsed: 0.01                      | Elapsed: 2.5              | 0
          wait time (sec): 0.00              | wait time (sec): 0.40     | 0
          upload (s): 0.0                    | upload (s): 0.5           | 0
          wait_ms=0 sum=4                    | wait_ms=9 sum=4           | 0
          wait_ms=0 sum=4                    | wait_ms=9 sum=5           | 1
          {"waitTime": 0, "sum": 4}          | {"waitTime": 3, "sum": 4} | 0
          {"waitTime": 0, "sum": 4}          | {"waitTime": 0, "sum": 5} | 1
          time 12 ms sum 42                  | time 12 ms sum 41         | 1
          time step 3: sum 42                | time step 3: sum 41       | 1
          2 times: 42                        | 2 times: 41               | 1
          items: 42                          | items: 41                 | 1
          max 42 min 0                       | max 41 min 0              | 1
          job-a1 ok                          | job-b2 ok                 | 0
          3 sums                             | 4 sums                    | 1
          a=1 s=2                            | a=7 s=2                   | 1
          pid 10 sum 42~pid 11 sum 42        | pid 9999 sum 42           | 0
          pid 10 sum 42~pid 11 sum 42        | pid 12 sum 43             | 1
          pid 10 sum 42~pid 11 sum 42        | pid 12 sum -42            | 1
          at 0x7fa1 ok~at 0x7b20 ok          | at 0xffff ok              | 0
          at 0x7fa1 ok~at 0x7b20 ok          | at 0xffff bad             | 1
          id 3fa9c1 ok~id b7e ok             | id 1a2b3c4d ok            | 0
          id 3fa9c1 ok~id b7e ok             | id 1a2b3c4d bad           | 1
          go/./sum 1~go/././sum 1            | go/./././sum 1            | 0
          go/./sum 1~go/././sum 1            | go/./././sum 2            | 5
          1 ./2 sum 7/3 .~4 ./6 sum 7        | 8 sum 7/9 ./9 .           | 0
          1 ./2 sum 7/3 .~4 ./6 sum 7        | 8 sum 0/9 ./9 .           | 1
          1 ./2 sum 7~4 ./5 ./6 sum 7        | 8 ./8 ./8 ./9 sum 0       | 4
          ./sum 1/./././end~././sum 1/./end  | ./././sum 2/./end         | 4
          one 1/two 2~two 2/one 1            | two 2/one 1               | 0
          one 1/two 2~two 2/one 1            | two 3/one 1               | 1
          """)
  void onlyWhatProgramOrderAgreesOnIsCompared(String inOrder, String shaken, long line) {
    var transcript = new Transcript(0, new Ignored(true, List.of(Pattern.compile("job-\\w+"))));
    for (String run : inOrder.split("~", -1)) {
      transcript.learn(List.of(run.split("/", -1)));
    }

    Change.Line change = transcript.firstChange(List.of(shaken.split("/", -1)));

    assertThat(change == null ? 0 : change.number()).isEqualTo(line);
  }

  @Test
  void whatIsLetPassIsListed() {
    var transcript = new Transcript(0, new Ignored(true, List.of(Pattern.compile("job-\\w+"))));
    transcript.learn(List.of("same", "pid 1", "5 GB/s", "7 ms"));
    transcript.learn(List.of("same", "pid 2", "5 GB/s", "7 ms"));

    assertThat(transcript.firstChange(List.of("same", "pid 3", "6 GB/s", "7 ms"))).isNull();
    assertThat(transcript.setAside()).containsExactly(2, 3);
  }

  @Test
  void bytesThatAreNoTextAndBytesPastTheLimitStillCount(@TempDir Path folder) throws IOException {
    byte[] bytes = new byte[Transcript.MAX_BYTES + 2];
    bytes[0] = (byte) 0xFE;
    bytes[1] = '\n';
    var transcript = new Transcript(0, new Ignored(true, List.of(Pattern.compile("job-\\w+"))));
    transcript.learn(Transcript.read(Files.write(folder.resolve("a"), bytes)));

    bytes[bytes.length - 1] = 1;
    assertThat(
            transcript
                .firstChange(Transcript.read(Files.write(folder.resolve("a"), bytes)))
                .number())
        .isEqualTo(2);
    bytes[0] = (byte) 0xFF;
    assertThat(
            transcript
                .firstChange(Transcript.read(Files.write(folder.resolve("a"), bytes)))
                .actual())
        .isEqualTo("\\xff");
  }
}
