package dev.weir.run;

import dev.weir.dump.format.DumpLayout;
import dev.weir.dump.format.StoredStep;
import dev.weir.dump.writer.DumpSettings;
import dev.weir.results.run.RunDirectory;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeSet;

/** Tells what a run that was asked to dump has left, and what it has not. */
final class DumpDiagnostics {
  private DumpDiagnostics() {}

  static void report(
      RunDirectory run,
      DumpSettings asked,
      boolean failed,
      List<String> warnings,
      List<String> notes) {
    long tensors = 0;
    var unfinished = new ArrayList<String>();
    var absent = new TreeSet<>(asked.steps().toList());
    int wanted = absent.size();
    try {
      for (DumpLayout.Place place :
          DumpLayout.places(run.root()).stream()
              .filter(each -> run.ownsRank(each.rank()))
              .toList()) {
        StoredStep step = StoredStep.read(place.folder(), failed);
        tensors += step.entries().size();
        absent.remove(place.step());
        if (step.unfinished() != null) {
          unfinished.add("the dump of " + place + " is unfinished: " + step.unfinished());
        }
      }
    } catch (IOException broken) {
      warnings.add("the dump cannot be read: " + broken.getMessage());
      return;
    }
    if (!unfinished.isEmpty()) {
      warnings.add(
          unfinished.getFirst()
              + (unfinished.size() == 1 ? "" : "; so are " + (unfinished.size() - 1) + " more"));
    }
    int steps = wanted - absent.size();
    if (steps == 0) {
      warnings.add(
          "no tensor was dumped: the program must reach step %s, in PyTorch or on Weir's runtime, where it must call dump unless --dump-kernels is given"
              .formatted(absent.first()));
      return;
    }
    notes.add(
        "dumped %s tensor%s in %s step%s%s"
            .formatted(
                tensors,
                tensors == 1 ? "" : "s",
                steps,
                steps == 1 ? "" : "s",
                absent.isEmpty()
                    ? ""
                    : ", and nothing in step "
                        + absent.first()
                        + (absent.size() > 1 ? " and " + (absent.size() - 1) + " more" : "")));
  }
}
