package dev.weir.intercept.opencl;

import dev.weir.intercept.symbol.FrameFilter;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Leaves the layer, the loader, and the C++, Python and Java bindings out of call stacks. */
final class OpenClFrames implements FrameFilter {
  private static final Pattern LIBRARY =
      Pattern.compile(
          ".*/lib(weir-opencl|OpenCL(-\\p{XDigit}+)?|JOCL.*|lwjgl|aparapi.*)\\.so[.0-9]*");
  private static final Pattern WRAPPER =
      Pattern.compile(".*/CL/(opencl|cl2?)\\.hpp|.*/(site|dist)-packages/(pyopencl|pytools)/.*");

  /** Packages are named exactly, since the bindings' own samples are in others beneath them. */
  private static final Pattern JAVA_BINDING =
      Pattern.compile(
          "org\\.jocl(\\.blast)?|org\\.lwjgl\\.(opencl|system(\\..*)?)"
              + "|com\\.aparapi(\\.(device|internal\\..*))?|com\\.jogamp\\.opencl(\\.llb.*)?");

  /** PyOpenCL's compiled module, and the folder into which the package is installed. */
  private static final Pattern PYOPENCL = Pattern.compile("(.*)/pyopencl/_cl\\.[^/]*so");

  @Override
  public boolean isApiLibrary(String file) {
    return LIBRARY.matcher(file).matches();
  }

  @Override
  public boolean isWrapperSource(String file) {
    return WRAPPER.matcher(file).matches();
  }

  @Override
  public boolean isBindingPackage(String name) {
    return JAVA_BINDING.matcher(name).matches();
  }

  @Override
  public List<String> wrapperFolders(String file) {
    Matcher module = PYOPENCL.matcher(file);
    return module.matches()
        ? List.of(module.group(1) + "/pyopencl/", module.group(1) + "/pytools/")
        : List.of();
  }
}
