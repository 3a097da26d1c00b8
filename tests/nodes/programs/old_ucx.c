/* Stands in for a release of UCX that is too old. */
void ucp_get_version(unsigned* major_version, unsigned* minor_version, unsigned* patch) {
  *major_version = 1;
  *minor_version = 9;
  *patch = 7;
}
