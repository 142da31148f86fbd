package dev.weir.cli;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** The traces of a correct PyTorch job of two ranks, for {@link AotWarmup} to check. */
final class WarmupJob {
  private static final int STEPS = 3;

  private static final String START =
      """
      {"op":"trace","version":1,"source":"weir-torch","rank":RANK}
      {"op":"stream_create","stream":"main","kind":"default"}
      {"op":"stream_create","stream":"nccl"}
      {"op":"group_join","group":"0","rank":RANK,"members":[0,1],"backend":"nccl"}
      """;

  private static final String STEP =
      """
      {"op":"alloc","buffer":"xSTEP","bytes":64,"address":0,"site":["train.py:1"]}
      {"op":"pool","buffer":"xSTEP","pool":"main"}
      {"op":"label","buffer":"xSTEP","name":"weight"}
      {"op":"launch","stream":"main","name":"fill","writes":[{"buffer":"xSTEP","run":4,"counts":[4],"strides":[16]}],"site":["train.py:2"]}
      {"op":"collective_enter","call":STEP,"group":"0","seq":STEP,"kind":"all-reduce","reduce":"sum","inputs":[{"dtype":"float32","shape":[16]}],"site":["train.py:3"]}
      {"op":"event_record","event":"ready","stream":"main"}
      {"op":"event_wait","event":"ready","stream":"nccl"}
      {"op":"collective","kind":"all-reduce","backend":"nccl","group":"0","rank":RANK,"caller":"main","stream":"nccl","inputs":[{"buffer":"xSTEP"}],"outputs":[{"buffer":"xSTEP"}],"signals":"eSTEP","site":["train.py:3"]}
      {"op":"work_call","event":"eSTEP","kind":"wait","stream":"main"}
      {"op":"event_destroy","event":"eSTEP"}
      {"op":"free","buffer":"xSTEP","stream":"main","cached":true}
      {"op":"stream_sync","stream":"main"}
      """;

  private static final String END =
      """
      {"op":"group_leave","group":"0","kind":"destroyed"}
      {"op":"exit"}
      """;

  private WarmupJob() {}

  /** Creates the folder, and returns it. */
  static Path write(Path folder) throws IOException {
    var trace = new StringBuilder(START);
    for (int step = 1; step <= STEPS; step++) {
      trace.append(STEP.replace("STEP", String.valueOf(step)));
    }
    trace.append(END);
    for (int rank = 0; rank < 2; rank++) {
      Files.writeString(
          Files.createDirectories(folder.resolve("rank" + rank)).resolve("trace.jsonl"),
          trace.toString().replace("RANK", String.valueOf(rank)));
    }
    return folder;
  }
}
