package dev.weir.intercept.opencl;

import dev.weir.intercept.opencl.loader.IcdLoader;
import dev.weir.intercept.ring.Notice;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Optional;

/**
 * A process that used OpenCL, and some or all of whose calls were not recorded.
 *
 * @param byLoader whether its loader is the cause, so that the layer never started
 */
record UntracedProcess(long pid, String reason, boolean byLoader) {
  /** The notice that {@code layer.c} leaves whenever a loader takes it for a driver. */
  private static final String LOADER_NOTICE = "loader";

  /** A loader's notice shows no untraced process if that loader has layers. */
  static List<UntracedProcess> from(List<Notice> notices) {
    var untraced = new ArrayList<UntracedProcess>();
    var loaderProblems = new HashMap<String, Optional<String>>();
    for (Notice notice : notices) {
      if (notice.kind().equals(LOADER_NOTICE)) {
        loaderProblems
            .computeIfAbsent(notice.text(), UntracedProcess::problemOfLoader)
            .ifPresent(reason -> untraced.add(new UntracedProcess(notice.pid(), reason, true)));
      } else if (notice.kind().equals(Notice.UNRECORDED)) {
        String reason =
            notice.text().isEmpty() ? "it had no descriptor or disk space left" : notice.text();
        untraced.add(new UntracedProcess(notice.pid(), reason, false));
      }
    }
    return untraced;
  }

  private static Optional<String> problemOfLoader(String path) {
    Optional<IcdLoader> loader = IcdLoader.read(path);
    if (loader.isEmpty()) {
      return Optional.of("its OpenCL loader did not start Weir's layer: " + path);
    }
    return loader.filter(each -> !each.hasLayers()).map(IcdLoader::explainMissingLayers);
  }
}
