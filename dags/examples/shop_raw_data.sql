create schema if not exists raw;
create table if not exists raw.customers (id integer, name text, country_code text, loaded_at timestamp);
create table if not exists raw.payments (
    id integer, customer_id integer, cents integer, status text, loaded_at timestamp
);
delete from raw.customers;
delete from raw.payments;

insert into raw.customers
select *, now() at time zone 'UTC'
from (values
    (1, 'Amara', 'ng'), (2, 'Bruno', 'BR'), (3, 'Chiyo', 'JP'), (4, 'Davi', 'br'), (5, 'Emeka', 'NG')
) as customers;

insert into raw.payments
select *, now() at time zone 'UTC' - interval '{{ params.hours_late | int }} hours'
from (values
    (1, 1, 4200, 'paid'), (2, 2, 1850, 'paid'), (3, 3, 9900, 'paid'), (4, 3, 2500, 'refunded'),
    (5, 4, 3075, 'paid'), (6, 5, 1200, 'paid'), (7, 1, 640, 'paid')
    {% if params.bad_payment %}, (8, 3, -990000, 'paid'){% endif %}
) as payments;
