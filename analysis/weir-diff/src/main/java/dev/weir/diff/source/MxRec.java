package dev.weir.diff.source;

import dev.weir.base.json.Json;
import dev.weir.diff.file.MalformedFileException;
import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.file.TensorFileFormats;
import dev.weir.dump.format.Provenance;
import dev.weir.tensor.DataType;
import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Reads a {@code precision_check} run of mxRec. */
final class MxRec {
  /** What happens in a step, in order. A step's checkpoint is taken before it runs. */
  enum Phase {
    CHECKPOINT,
    BATCH,
    LOOKUP,
    LOSS,
    UPDATE
  }

  private static final String NUMBER = "([0-9]{1,9})";
  private static final int PHASE_SHIFT = 40;

  final TensorSet into;
  private final Map<TensorEntry.Place, Integer> counts = new HashMap<>();

  private MxRec(TensorSet into) {
    this.into = into;
  }

  static boolean read(Path run, TensorSet into) throws IOException {
    if (Listing.matching(run, "01dump_dataset|02dump_model|03dump_loss|04dump_op").isEmpty()) {
      return false;
    }
    var reader = new MxRec(into);
    reader.readModels(run.resolve("02dump_model"));
    for (Listing.Match file :
        Listing.matching(
            run.resolve("01dump_dataset"),
            "data_rank_" + NUMBER + "_batch_" + NUMBER + "_(.+)\\.npy")) {
      String name = "dataset/" + file.name().group(3);
      reader.add(
          name,
          Phase.BATCH,
          file.number(2),
          file.number(1),
          into.readLone(file.path(), name, file.number(2), file.number(1)),
          Provenance.NONE);
    }
    for (Listing.Match file :
        Listing.matching(run.resolve("03dump_loss"), NUMBER + "_rank_loss\\.json")) {
      into.files.claim(file.path());
      var _ =
          MalformedFileException.in(
              file.path(), () -> reader.readLosses(Json.read(file.path()), file.number(1)));
    }
    into.files.claim(run.resolve("dump_info.json"));
    new OpDumps(reader, updateOps(run.resolve("dump_info.json"))).read(run.resolve("04dump_op"));
    return true;
  }

  void add(
      String name,
      Phase phase,
      int step,
      @Nullable Integer rank,
      TensorEntry.Content content,
      Provenance provenance) {
    @SuppressWarnings("EnumOrdinal") // The phases are declared in their order.
    long start = (long) phase.ordinal() << PHASE_SHIFT;
    int count = counts.merge(new TensorEntry.Place(step, rank, start), 1, Integer::sum);
    into.entries.add(
        new TensorEntry(
            name, new TensorEntry.Place(step, rank, start + count), content, provenance));
  }

  private void readModels(Path folder) throws IOException {
    for (Listing.Match index :
        Listing.matching(folder, "model(?:\\.ckpt)?-" + NUMBER + "\\.index")) {
      TensorFileContents contents = TensorFileFormats.read(index.path());
      into.addSkipped(index.path(), contents, "model/", index.number(1), null);
      for (TensorFileContents.Member member : contents.members()) {
        add(
            "model/" + member.name(),
            Phase.CHECKPOINT,
            index.number(1),
            null,
            TensorSet.contentOf(index.path(), member),
            Provenance.NONE);
      }
    }
    for (Listing.Match model : Listing.matching(folder, "sparse-model(?:\\.ckpt)?-" + NUMBER)) {
      into.files.scope(model.path(), model.number(1), null, "sparse/");
      for (Path table : Listing.of(model.path())) {
        TensorSet parts = TensorSet.part(table);
        if (!SparseTable.read(table, parts) && Files.isDirectory(table)) {
          throw new MalformedFileException(table, "is no sparse table: it has no key/slice.data");
        }
        into.files.claimAll(parts.files);
        for (TensorEntry part : parts.entries) {
          String name = "sparse/" + Listing.nameOf(table) + "/" + part.name();
          add(
              name,
              Phase.CHECKPOINT,
              model.number(1),
              part.place().rank(),
              part.content(),
              Provenance.NONE);
        }
      }
    }
  }

  /** The loss was a float32 before Python printed it, and is judged as one. */
  private MxRec readLosses(Json losses, int rank) {
    losses
        .members()
        .forEach(
            (step, loss) -> {
              if (!step.matches(NUMBER)) {
                throw new IllegalArgumentException("`" + step + "` is no step");
              }
              boolean several = loss.value() instanceof List<?>;
              List<Json> numbers = several ? loss.items() : List.of(loss);
              float[] values = new float[numbers.size()];
              for (int i = 0; i < values.length; i++) {
                values[i] = (float) numbers.get(i).number();
              }
              List<Long> shape = several ? List.of((long) values.length) : List.of();
              var tensor =
                  StoredTensor.inMemory(DataType.FLOAT32, shape, MemorySegment.ofArray(values));
              add(
                  "loss",
                  Phase.LOSS,
                  Integer.parseInt(step),
                  rank,
                  new TensorEntry.Elements(tensor, null),
                  Provenance.NONE);
            });
    return this;
  }

  /** The operators that update a table, as their files name them. */
  private static Set<String> updateOps(Path info) throws IOException {
    var names = new HashSet<String>();
    if (!Files.exists(info)) {
      return names;
    }
    return MalformedFileException.in(
        info,
        () -> {
          for (Json table : Json.read(info).get("dump_emb_op_info").members().values()) {
            table
                .get("update_grad")
                .strings()
                .forEach(name -> names.add(name.replaceAll("[/.]", "_")));
          }
          return names;
        });
  }
}
