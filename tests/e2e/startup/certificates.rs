//! route-codex trusts the certificate authorities that Codex does.

use crate::support::corporate::CorporateProxy;
use crate::support::world::World;

#[test]
fn a_bundle_in_openssls_trusted_form_serves_as_it_does_for_codex() {
    let mut world = World::new();
    let proxy = CorporateProxy::start(&[("openai.test", world.openai.address), ("jev.test", world.jev.address)]);
    world.configure_codex("openai_base_url = 'https://openai.test/v1'");
    world.set("TYPESAFE_BASE_URL", "https://jev.test");
    world.set("HTTPS_PROXY", &proxy.url);
    let unrelated = CorporateProxy::start(&[]).authority_pem;
    let mixed = format!("# Ours\n{}{unrelated}", proxy.authority_trusted_pem).replace('\n', "\r\n");
    for (variable, bundle) in [("SSL_CERT_FILE", &proxy.authority_trusted_pem), ("CODEX_CA_CERTIFICATE", &mixed)] {
        world.write(variable, bundle);
        world.set(variable, world.path(variable));
        let ours = world.run(&["exec", "hi"]).succeeded().never_says("running Codex directly");
        assert_eq!(ours.stdout, world.run_plain(&["exec", "hi"]).succeeded().stdout);
        assert_eq!(world.decisions(), ["jev"]);
    }
}

#[test]
fn a_bundle_without_a_certificate_is_named_with_its_variable() {
    let mut world = World::new();
    world.write("empty.pem", "Nothing here.\n");
    world.set("CODEX_CA_CERTIFICATE", world.path("empty.pem"));
    let ran = world.try_shell("echo $TYPESAFE_API_KEY | route-codex setup").exited(1);
    ran.says("empty.pem, which CODEX_CA_CERTIFICATE names").says("it holds no certificate");
}
