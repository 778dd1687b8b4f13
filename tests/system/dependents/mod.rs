//! DependentSets, where a test waits long for the garbage collector of Kubernetes.

mod examples;
mod foreground;
