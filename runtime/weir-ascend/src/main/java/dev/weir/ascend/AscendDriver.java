package dev.weir.ascend;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.spi.Context;
import dev.weir.runtime.spi.Driver;
import dev.weir.vendor.VendorApi;
import dev.weir.vendor.VendorContext;
import dev.weir.vendor.VisibleDevices;
import dev.weir.vendor.binding.NativeLibrary;
import dev.weir.vendor.binding.Upcalls;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** Huawei's Ascend NPUs, through ACL's runtime. */
public final class AscendDriver implements Driver {
  static final NativeLibrary LIBRARY =
      new NativeLibrary(
          "libacl_rt",
          "WEIR_ASCEND_LIBRARY",
          AscendDriver::places,
          "Install CANN and source its set_env.sh");

  private static boolean initialized;

  /** For {@link java.util.ServiceLoader}. Nothing native is loaded until devices are asked for. */
  public AscendDriver() {}

  @Override
  public String name() {
    return "ascend";
  }

  @Override
  public List<String> devices() {
    String library = LIBRARY.require();
    Release.requireStreams();
    var visible = VisibleDevices.of("ASCEND_RT_VISIBLE_DEVICES");
    int count;
    try {
      initialize();
      count = (int) Acl.DEVICE_COUNT.make();
    } catch (DeviceException refusal) {
      throw visible.explain(new DeviceException(library + ": " + refusal.getMessage(), refusal));
    }
    String chip = NativeLibrary.textAt(Acl.CHIP_NAME.function().invoke());
    String description = (chip.isEmpty() ? "Ascend NPU" : chip) + Release.caveat();
    return visible.label(Collections.nCopies(count, description));
  }

  @Override
  public Context open(int index) {
    initialize();
    DefaultContext context = DefaultContext.open(index);
    var quiet = CaptureLock.of(index);
    var events = new AscendEvents(quiet);
    return new VendorContext(
        new VendorApi(
            "ascend:" + index,
            context,
            new AscendStreams(context, events, quiet),
            events,
            new AscendMemories(index),
            new AscendGraphs(quiet),
            AscendFunction::load));
  }

  /** It is never finalized, since other code in the process may use it too. */
  private static synchronized void initialize() {
    if (!initialized) {
      var _ =
          Upcalls.pinned(
              () -> {
                int status = Acl.INIT.status(0);
                if (status != Constants.ACL_ERROR_REPEAT_INITIALIZE) {
                  Acl.INIT.check(status);
                }
                var _ = Acl.takeMessage();
                return status;
              });
      initialized = true;
    }
  }

  private static List<String> places() {
    var places = new ArrayList<String>();
    for (String file : List.of("libacl_rt.so", "libascendcl.so")) {
      places.add(file);
      places.addAll(
          NativeLibrary.under(List.of("ASCEND_HOME_PATH", "ASCEND_TOOLKIT_HOME"), "lib64/" + file));
      places.add("/usr/local/Ascend/cann/lib64/" + file);
      places.add("/usr/local/Ascend/ascend-toolkit/latest/lib64/" + file);
    }
    return places;
  }
}
