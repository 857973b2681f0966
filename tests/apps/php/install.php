<?php
// Does what WordPress's installer does, and sets the options that the owner of a blog would set next.
//
// usage: install.php public|staging

define('WP_INSTALLING', true);
require ABSPATH . 'wp-load.php';
require ABSPATH . 'wp-admin/includes/upgrade.php';

$is_public = $argv[1] === 'public';
wp_install('The Allotment', 'ada', 'ada@example.com', $is_public, '', wp_generate_password());
update_option('blog_public', $is_public ? '1' : '0');
update_option('permalink_structure', '/%year%/%monthnum%/%postname%/');

// The widget "meta" links to the login page and the feeds.
$widgets = [];
foreach (['search', 'pages', 'recent-posts', 'recent-comments', 'archives', 'categories', 'meta'] as $widget) {
    update_option("widget_$widget", [1 => ['title' => ''], '_multiwidget' => 1]);
    $widgets[] = "$widget-1";
}
update_option('sidebars_widgets', ['sidebar-1' => $widgets, 'array_version' => 3]);
